// One scene: the picture, the table and the spectra, with one selection between them.
const current = (() => {
  const INSIGHTS = [
    "Materials: pixels that are alike in spectrum share a colour. The paper's network sees each as its material's mean.",
    "Spectral heads: bright where the first block's spectral attention finds something unusual.",
    "Spatial heads: the same for its spatial attention, which answers to edges and shapes.",
  ];
  const self = { name: null, scene: null, selected: [], pixels: [], onshown() {}, onopened() {} };

  self.notify = (text) => {
    $("notice").hidden = !text;
    $("notice").textContent = text ?? "";
  };

  function advice({ peak, threshold }) {
    const lower = (Math.floor(70 * peak) / 100).toFixed(2);
    const tries = [source.live ? "choose Keep and click one of the things that you want" : "click what you want in dmssn view"];
    if (peak >= 0.1) tries.push(`give --threshold ${Math.min(lower, threshold / 2)}`);
    tries.push("cut the scene down with --roi");
    const highest = peak == null ? "" : ` The highest probability is ${peak.toFixed(2)}.`;
    return `Nothing was found.${highest} You could ${tries.join(", or ")}.`;
  }

  self.select = (ids, pixels = self.pixels) => {
    Object.assign(self, { selected: ids, pixels });
    history.replaceState(null, "", linkTo(self.name, ids.at(-1)));
    table.select(ids);
    return Promise.all([picture.set({ selected: ids, marks: pixels }), spectra.show(self.scene, ids, pixels)]);
  };

  // With Shift or Ctrl an object joins the selection, or leaves it.
  self.choose = (object, event = {}) => {
    const kept = event.shiftKey || event.ctrlKey || event.metaKey ? self.selected : [];
    const ids = !object ? kept : kept.includes(object.id) ? kept.filter((id) => id !== object.id) : [...kept, object.id];
    self.select(ids);
  };

  self.goTo = (object, event) => {
    if (!object) return;
    self.choose(object, event);
    picture.reveal(object);
  };

  function frame(shape) {
    if (picture.state.shape) return;
    picture.set({ shape });
    picture.fit();
  }

  self.show = async (scene) => {
    self.notify(scene.error ?? (scene.current === false ? self.unsaved : null));
    if (scene.error) return;
    self.scene = scene;
    frame(scene.shape);
    const facts = [counted(scene.count, "object"), scene.shape.join(" x "), scene.title.toLowerCase(), `threshold ${scene.threshold}`];
    $("facts").textContent = facts.join(", ");
    $("advice").hidden = scene.count > 0;
    $("advice").textContent = advice(scene);
    table.show(scene);
    self.selected = [];
    Object.assign(picture.state, { base: picture.state.base ?? scene.picture, selected: [] });
    await picture.set({ scene });
    table.select([]);
    self.onshown(scene);
    $("scene").dataset.outlined = scene.name;
    await spectra.show(scene, self.selected, self.pixels);
    if (scene === self.scene) $("scene").dataset.shown = scene.name;
  };

  self.open = async (name, id) => {
    if (name !== self.name) {
      Object.assign(self, { name, scene: null, selected: [], pixels: [] });
      Object.assign(picture.state, { shape: null, scene: null, base: null, detail: null, selected: [], marks: [] });
      delete $("scene").dataset.shown;
      $("facts").textContent = "";
      $("advice").hidden = true;
      Plotly.purge($("picture"));
      table.show(null);
      spectra.show(null, [], []);
      self.notify(source.live ? "Looking for objects..." : null);
      await self.onopened(name, frame);
      const scene = await source.scene(name);
      if (name !== self.name) return;
      await self.show(scene);
    }
    self.goTo(self.scene?.objects.find((object) => object.id === id));
  };

  picture.events.click = (point, event) => self.choose(picture.objectAt(point), event);
  table.events.chosen = self.goTo;
  spectra.events.chosen = (id, event) => self.goTo(self.scene.objects.find((object) => object.id === id), event);
  $("fit").onclick = () => self.scene && picture.fit();
  $("explain").onclick = () => {
    if (!self.scene) return;
    const images = [self.scene.material_map, ...self.scene.heads];
    const figure = (src, i) => src && make("figure", {}, make("img", { src, alt: "" }), make("figcaption", {}, INSIGHTS[i]));
    $("insight-pictures").replaceChildren(...images.map(figure).filter(Boolean));
    $("insight").showModal();
  };
  return self;
})();
