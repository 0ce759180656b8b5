// A frame of a visit in its pane: whole, or close up where the station's box is.

import { element } from "./common.js";

const MARGIN = 1.5, SMALLEST = 0.25; // A preview has too few pixels for less.

// The station's own crop is sharper than a part of the preview.
export function picture(frame, close) {
  if (!frame.preview) return frame.refusal ?? (frame.coming ? "On its way…" : "Not fetched");
  const image = element("img", { src: (close && frame.crop) || frame.preview, alt: close ? "Close-up" : "The whole frame" });
  const window = element("span", { className: "window" }, image);
  image.onload = () => window.style.setProperty("--ratio", image.naturalWidth / image.naturalHeight);
  if (close && !frame.crop && frame.box) {
    const [x, y, width, height] = frame.box;
    const side = Math.min(Math.max(MARGIN * width, MARGIN * height, SMALLEST), 1);
    const shift = (middle) => `${(-100 * Math.min(Math.max(middle - side / 2, 0), 1 - side)) / side}%`;
    const size = `${100 / side}%`;
    Object.assign(image.style, { left: shift(x + width / 2), top: shift(y + height / 2), width: size, height: size });
  }
  return window;
}

export const isLoaded = (pane) => pane.querySelector("img")?.naturalWidth > 0;
