"use strict";

// On a phone the guide would leave the pictures little room.
byId("guide").open = matchMedia("(min-width: 50rem) and (min-height: 35rem)").matches;
document.querySelector("main").append(byId("guide"));

askQuestions(async ({ close, view, across, down }, stage, signal) => {
  const [, whole] = await Promise.all(
    [close, view].map(async (src) => {
      const image = Object.assign(new Image(), { src });
      await image.decode();
      return image;
    }),
  );
  if (signal.aborted) return "";
  const spot = byId("spot").content.cloneNode(true);
  const { naturalWidth: width, naturalHeight: height } = whole;
  const set = (selector, attributes) => {
    for (const element of spot.querySelectorAll(selector)) {
      for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    }
  };
  set("#close image", { href: close });
  set("#view", { viewBox: `0 0 ${width} ${height}` });
  set("#view image", { href: view, width, height });
  set("#view circle", { cx: across * width, cy: down * height, r: Math.max(width, height) / 32 });
  stage.append(spot);
  return "";
});
