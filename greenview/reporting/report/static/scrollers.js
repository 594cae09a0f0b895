// A table that fits keeps its headings at the top of the window. One that does not scrolls in a
// box of its own, and says so.
for (const scroller of document.querySelectorAll(".scroller")) {
  const table = scroller.firstElementChild;
  const observer = new ResizeObserver(() => {
    const fits = table.offsetWidth <= scroller.offsetWidth + 1;
    // Changing sizes while they are being reported would be an error.
    requestAnimationFrame(() => {
      scroller.classList.toggle("fits", fits);
      scroller.previousElementSibling.hidden = fits;
    });
  });
  observer.observe(scroller);
  observer.observe(table);
  // Headings that stick to the top of the box would leave the window with it.
  const keepHeadings = () => {
    const above = scroller.classList.contains("fits") ? 0 : -scroller.getBoundingClientRect().top;
    table.tHead.style.setProperty("--above", `${Math.min(Math.max(above, 0), innerHeight)}px`);
  };
  addEventListener("scroll", keepHeadings, { passive: true });
}
