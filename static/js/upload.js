// Sends the chosen files as one bundle with their paths, and shows how far the upload is.
(() => {
  const MEGABYTE = 2 ** 20;
  const MAX_TOTAL = 1000 * MEGABYTE;
  const form = document.getElementById("upload");
  const button = form.querySelector("button");
  const bar = form.querySelector("progress");
  const problem = form.querySelector("[data-problem]");
  const suffixes = form.dataset.suffixes.split(",").filter((suffix) => suffix !== ".zip");

  const pathOf = (file) => file.webkitRelativePath || file.name;
  const sizeOf = (files) => files.reduce((sum, file) => sum + file.size, 0);

  // A Git folder's history and facsimiles would be passed over, so they need not travel.
  const belongs = (file) =>
    suffixes.some((suffix) => file.name.toLowerCase().endsWith(suffix)) &&
    !pathOf(file).split("/").slice(1).some((part) => part.startsWith("."));

  const chosen = () => [...form.elements.files.files, ...[...form.elements.folder.files].filter(belongs)];

  function fail(message) {
    problem.textContent = message;
    problem.hidden = !message;
    button.disabled = false;
    bar.hidden = true;
  }

  form.addEventListener("change", () => {
    const files = chosen();
    const size = (sizeOf(files) / MEGABYTE).toFixed(1);
    const count = `${files.length.toLocaleString("en")} file${files.length === 1 ? "" : "s"}`;
    form.querySelector("[data-chosen]").textContent = `${count}, ${size} MB`;
    fail("");
  });

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const files = chosen();
    const large = files.find((file) => file.size > form.dataset.limit * MEGABYTE);
    if (!files.length) return fail("Choose some files, or a folder with TEI, HTML, text or CSV files.");
    if (large) return fail(`${pathOf(large)} is larger than ${form.dataset.limit} MB.`);
    if (sizeOf(files) > MAX_TOTAL) return fail("One upload holds at most 1,000 MB. Zip the folder first.");

    const body = new FormData(form);
    body.delete("files");
    body.append("manifest", new Blob([JSON.stringify(files.map((file) => [pathOf(file), file.size]))]));
    body.append("bundle", new Blob(files));

    const request = new XMLHttpRequest();
    request.open("POST", form.action);
    // Failures then come as a sentence, not as a page.
    request.setRequestHeader("HX-Request", "true");
    request.upload.onprogress = ({ loaded, total }) => Object.assign(bar, { max: total, value: loaded });
    request.onerror = () => fail("The upload did not arrive. If a file has changed since you chose it, choose it again.");
    request.onload = () => {
      const type = request.getResponseHeader("Content-Type") || "";
      if (type.startsWith("application/json")) location.assign(JSON.parse(request.responseText).report);
      else if (type.startsWith("text/plain")) fail(request.responseText);
      else fail(`The server did not take the upload (${request.status}). Reload the page and try again.`);
    };
    fail("");
    button.disabled = true;
    bar.hidden = false;
    request.send(body);
  });
})();
