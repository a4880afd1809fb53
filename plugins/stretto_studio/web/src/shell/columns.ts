import { create } from "zustand";
import { usePlace, useSide } from "../store";

const ROOM_FOR = { left: matchMedia("(min-width: 800px)"), right: matchMedia("(min-width: 1100px)") };

/** Which of the outer columns are shown. They give way when the window is narrow. */
export const useColumns = create(() => ({ left: ROOM_FOR.left.matches, right: ROOM_FOR.right.matches }));

for (const [side, room] of Object.entries(ROOM_FOR))
  room.addEventListener("change", () => useColumns.setState({ [side]: room.matches }));

export const closeColumns = () => useColumns.setState({ left: false, right: false });

/** Where there is no room for both, the other closes. */
function openColumn(side: "left" | "right") {
  useColumns.setState({ ...(!ROOM_FOR.right.matches && { left: false, right: false }), [side]: true });
}

export const toggleColumn = (side: "left" | "right") =>
  useColumns.getState()[side] ? useColumns.setState({ [side]: false }) : openColumn(side);

/** In a window with room for one column, the details would cover the view that they belong to. */
export const showDetailsIfRoom = () => ROOM_FOR.left.matches && useSide.setState({ tab: "details" });

// Whoever brings a tab to the front wants it seen.
useSide.subscribe(() => openColumn("right"));
// With no room at all, a column lies over the view that was just chosen in it.
usePlace.subscribe((place, before) => {
  const hasMoved = (["view", "project", "context", "pack"] as const).some((key) => place[key] !== before[key]);
  if (hasMoved && !ROOM_FOR.left.matches) closeColumns();
});
