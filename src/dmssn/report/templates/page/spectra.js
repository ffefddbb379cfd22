// Mean spectra of objects, and any pixels' own. With nothing selected, all objects are drawn faintly.
const spectra = (() => {
  const MOST_FAINT = 60;
  const plot = $("spectra");
  const events = { chosen() {} };
  let latest = 0;

  function key(name, colour) {
    return make("span", {}, make("i", { style: `background: ${colour}` }), name);
  }

  async function show(scene, selected, pixels) {
    const ticket = ++latest;
    const means = scene && (await (scene.means ??= source.spectra(scene)));
    if (ticket !== latest) return;
    const [data, keys] = [[], []];
    const add = (x, y, line, name, object) => {
      data.push({ x, y, line, mode: x.length < 12 ? "lines+markers" : "lines", hoverinfo: "x+y", meta: object });
      if (name) keys.push(key(name, line.color));
    };
    const objects = means ? scene.objects : [];
    const step = Math.ceil(objects.length / MOST_FAINT);
    objects.forEach((object, i) => {
      const name = i ? null : step > 1 ? `one in ${step} objects` : "objects";
      if (i % step === 0) add(scene.axis, means[i], { color: "#c3ccd8", width: 1 }, name, object.id);
    });
    if (scene?.background) add(scene.coarse_axis, scene.background, { color: "#333", width: 1.5, dash: "dot" }, "background");
    (means ? selected : []).forEach((id, n) => {
      const i = objects.findIndex((object) => object.id === id);
      const line = { color: CURVE_COLOURS[n % CURVE_COLOURS.length], width: 2.5 };
      add(scene.axis, means[i], line, `mean of ${objects[i].label ?? "object"} ${id}`, id);
    });
    for (const { x, y, row, col, colour } of pixels) add(x, y, { color: colour, width: 1.5 }, `row ${row}, column ${col}`);
    const layout = {
      margin: { l: 56, r: 12, t: 10, b: 40 },
      xaxis: { title: { text: scene?.unit ?? "" } },
      yaxis: { title: { text: "Value, in the cube's units" }, automargin: true },
      showlegend: false,
      font: { size: 11 },
    };
    $("legend").replaceChildren(...keys);
    const first = !plot.data;
    await Plotly.react(plot, data, layout, { displayModeBar: false, responsive: true });
    if (first) plot.on("plotly_click", ({ points, event }) => points[0].data.meta && events.chosen(points[0].data.meta, event));
  }

  return { events, show };
})();
