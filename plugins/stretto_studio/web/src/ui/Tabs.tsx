import { type KeyboardEvent, type ReactNode, useEffect, useRef } from "react";

interface Props<Id extends string> {
  label: string;
  tabs: { id: Id; label: string; badge?: ReactNode }[];
  value: Id;
  onChange: (id: Id) => void;
}

export function Tabs<Id extends string>({ label, tabs, value, onChange }: Props<Id>) {
  const chosen = Math.max(
    0,
    tabs.findIndex((tab) => tab.id === value),
  );

  const list = useRef<HTMLDivElement>(null);
  // Where they do not all fit, the chosen one is kept in view, also when a badge or a font widens the others.
  useEffect(() => {
    const row = list.current!;
    const observer = new ResizeObserver(() => {
      const [own, all] = [row.children[chosen]?.getBoundingClientRect(), row.getBoundingClientRect()];
      if (own) row.scrollLeft += Math.min(0, own.left - all.left) || Math.max(0, own.right - all.right);
    });
    for (const element of [row, ...row.children]) observer.observe(element);
    return () => observer.disconnect();
  }, [chosen]);

  function onKeyDown(event: KeyboardEvent) {
    const steps: Record<string, number> = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: -1 };
    const step = steps[event.key];
    if (step === undefined) return;
    event.preventDefault();
    const index = (step + tabs.length) % tabs.length;
    onChange(tabs[index]!.id);
    (event.currentTarget.children[index] as HTMLElement).focus();
  }

  return (
    <div ref={list} className="tabs" role="tablist" aria-label={label} onKeyDown={onKeyDown}>
      {tabs.map((tab, index) => (
        <button
          key={tab.id}
          type="button"
          role="tab"
          aria-selected={tab.id === value}
          tabIndex={index === chosen ? 0 : -1}
          onClick={() => onChange(tab.id)}
        >
          {tab.label}
          {tab.badge}
        </button>
      ))}
    </div>
  );
}
