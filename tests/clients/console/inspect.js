// Each of these runs in the page, on its own, and returns a list of what is wrong there.

export function overflowing() {
  const boxes = document.querySelectorAll("html, main, .card, .request, .dialog-body, .feed-rows");
  return [...boxes].filter((box) => box.scrollWidth > box.clientWidth)
    .map((box) => `${box.tagName}.${box.className} is ${box.scrollWidth} px wide`);
}

export function hiddenCharacters() {
  const text = document.title + document.body.textContent;
  return text.match(/(?!\n)[\p{Cc}\p{Cf}]|\p{M}{3}/gu) ?? [];
}

export function unlabelled() {
  return [...document.querySelectorAll("input, select, textarea, button, a")]
    .filter((each) => each.checkVisibility())
    .filter((each) => !each.ariaLabel && !each.labels?.length && !each.textContent.trim())
    .map((each) => each.outerHTML);
}

// By the formula and the level AA of WCAG 2.
export function faint() {
  const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
  function luminance(colour) {
    const [red, green, blue] = channels(colour).map((n) => colour.startsWith("rgb") ? n / 255 : n)
      .map((n) => n <= 0.04045 ? n / 12.92 : ((n + 0.055) / 1.055) ** 2.4);
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue;
  }
  function ground(element) {
    const colour = getComputedStyle(element).backgroundColor;
    return channels(colour)[3] === 0 ? ground(element.parentElement) : colour;
  }
  function contrast(element) {
    const pair = [getComputedStyle(element).color, ground(element)].map(luminance);
    return (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05);
  }
  return [...document.body.querySelectorAll("*")]
    .filter((each) => [...each.childNodes].some((node) => node instanceof Text))
    .filter((each) => each.checkVisibility() && contrast(each) < 4.5)
    .map((each) => `${each.textContent} has a contrast of ${contrast(each).toFixed(2)}`);
}
