// Where report.html gets its scenes: from its own text, each when it is first needed.
const source = {
  live: false,
  texts: document.querySelectorAll('script[type="application/json"]'),
  async index() {
    return INDEX;
  },
  async stored(name) {
    return JSON.parse(this.texts[INDEX.findIndex((scene) => scene.name === name)].textContent);
  },
  async spectra(scene) {
    return scene.spectra;
  },
  scene(name) {
    return this.stored(name);
  },
};
