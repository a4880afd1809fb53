import "./controls.css";
import "./surfaces.css";

export { Button, IconButton } from "./Button";
export { Dialog } from "./Dialog";
export { Field, Input, Select, TextArea, Checkbox } from "./fields";
export { useKept } from "./kept";
export { isTyping, useKeys } from "./keys";
export { CodeBlock, Count, Empty, Fold, Kbd, Notice, Prose, Section } from "./parts";
export { type Schema, SchemaForm } from "./SchemaForm";
export { forgetHiddenSlips, SlipScope, useSlips } from "./slips";
export { type State, StatusBadge, StatusIcon, type Tone, toneOf } from "./Status";
export { Tabs } from "./Tabs";
export { attempt, messageOf, toast, Toasts } from "./toasts";
export { useWords as useCommonWords } from "./words";
