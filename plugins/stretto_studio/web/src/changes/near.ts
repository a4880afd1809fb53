import { createContext, type RefObject, use, useEffect, useRef, useState } from "react";

/** The element in which the diff scrolls. */
export const Scroller = createContext<RefObject<HTMLElement | null>>({ current: null });

/** True once the element has come near the screen. Drawing only then is what makes a large diff open quickly. */
export function useNear<T extends Element>(atOnce = false) {
  const scroller = use(Scroller);
  const ref = useRef<T>(null);
  const [isNear, setNear] = useState(atOnce);
  useEffect(() => {
    if (isNear) return;
    const options = { root: scroller.current, rootMargin: "800px 0px" };
    const observer = new IntersectionObserver((all) => all.some((one) => one.isIntersecting) && setNear(true), options);
    observer.observe(ref.current!);
    return () => observer.disconnect();
  }, [isNear]);
  return [ref, isNear] as const;
}
