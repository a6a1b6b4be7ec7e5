// Sends each image's path within its folder, which tells apart two files of one name.
"use strict";

document.getElementById("images").addEventListener("change", ({ currentTarget: form }) => {
  const files = [...form.querySelectorAll("[type=file]")].flatMap((input) => [...input.files]);
  form.elements.paths.value = files.map((file) => file.webkitRelativePath || file.name).join("\n");
});
