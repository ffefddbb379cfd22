// Where the page of `dmssn view` gets its scenes: from the server, whose secret is in the page's own path.
async function request(what, content = {}) {
  let response;
  try {
    response = await fetch(what, { method: "POST", body: JSON.stringify(content) });
  } catch {
    throw new Error("dmssn view has stopped. Every correction is on disk; start it again to go on.");
  }
  if (response.status === 400) throw new Error((await response.json()).message);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function ask(what, content) {
  return (await request(what, content)).json();
}

const source = {
  live: true,
  index: () => ask("index"),
  stored: (scene) => ask("stored", { scene }),
  scene: (scene) => ask("scene", { scene }),
  spectra: ({ name, state }) => ask("spectra", { scene: name, state }),
  facts: (scene) => ask("facts", { scene }),
  async picture(content) {
    const blob = await (await request("picture", content)).blob();
    return new Promise((resolve) => {
      const reader = new FileReader();
      reader.onload = () => resolve(reader.result);
      reader.readAsDataURL(blob);
    });
  },
};
