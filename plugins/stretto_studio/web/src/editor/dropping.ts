import type { JsonObject } from "../api/operations";
import type { Placed, Rect } from "../canvas/boxes";
import { type Layout, SIZE } from "../canvas/layout";
import { type Destination, FLOATING, isWithin, sitesOf, treeOf } from "./workflow";

/** A line between nodes, or the vacancy in a container, that something can be dropped on. */
interface Zone extends Rect, Destination {}

/** All but those inside the node that is being moved. */
export function zonesOf(layout: Layout, workflow: JsonObject, moved?: string): Zone[] {
  const nodes = new Map(sitesOf(workflow, treeOf(layout.nodes[0]!.box.key)).map((site) => [site.key, site.node]));
  return layout.nodes.flatMap((placed) => {
    const { key, kind } = placed.box;
    const { x, y, width, height, parent, index, shape } = placed;
    const across = (at: number, where: Zone["where"]): Zone => ({ key, where, x, y: at, width, height: 0 });
    const along = (at: number, where: Zone["where"]): Zone => ({ key, where, x: at, y, width: 0, height });
    const node = nodes.get(key);
    const isAbreast = parent?.box.kind === "parallel" && !key.endsWith("/body");
    const zones: Zone[] = [];
    if (isAbreast) zones.push(along(x - SIZE.beside / 2, "before"), along(x + width + SIZE.beside / 2, "after"));
    else if (key !== FLOATING && shape !== "open") {
      const hasNext = parent?.box.kind === "sequence" && index + 1 < parent.children.length;
      const hasPrevious = parent?.shape === "open" || (parent?.box.kind === "sequence" && index > 0);
      zones.push(
        across(y - (hasPrevious ? SIZE.gap / 2 : 6), "before"),
        across(y + height + (hasNext || parent?.shape === "open" ? SIZE.gap / 2 : 9), "after"),
      );
    }
    if (shape !== "card" && !placed.children.length) zones.push({ key, where: "inside", ...vacancyOf(placed) });
    if (kind === "gate") {
      const inset = isAbreast ? 12 : -10;
      if (!node!.pass) zones.push(along(x + inset, "pass"));
      if (!node!.fail) zones.push(along(x + width - inset, "fail"));
    }
    // Beside itself is where a node stays, which must be the easiest place to hit.
    return moved && isWithin(key, moved)
      ? zones.filter((zone) => key === moved && ["before", "after"].includes(zone.where))
      : zones;
  });
}

const vacancyOf = ({ x, y, width, height }: Placed): Rect => ({
  x: x + SIZE.padding,
  y: y + height - SIZE.padding - SIZE.cardHeight,
  width: width - 2 * SIZE.padding,
  height: SIZE.cardHeight,
});

// A branch is chosen only by coming close to it.
const BRANCH_REACH = 28;

export function nearest(zones: Zone[], point: { x: number; y: number }): Zone | undefined {
  let best: Zone | undefined;
  let least = Infinity;
  for (const zone of zones) {
    const gap = (at: number, start: number, size: number) => Math.max(start - at, 0, at - start - size);
    const distance = Math.hypot(gap(point.x, zone.x, zone.width), gap(point.y, zone.y, zone.height));
    if (distance < least && (distance < BRANCH_REACH || (zone.where !== "pass" && zone.where !== "fail")))
      [best, least] = [zone, distance];
  }
  return best;
}
