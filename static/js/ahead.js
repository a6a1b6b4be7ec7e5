// The next form is fetched while the editor reads, so that an answer shows it at once.
//
// The answer is saved behind it, and keys wait for that as always. If the save fails, the form that
// was answered comes back.

const parts = (form) => [...form.children].filter((part) => !part.matches(".status"));
const ticked = (form) => new FormData(form).getAll("seen").join();
let timer = null;
let next = null;
let answered = null;

function show(form, shown) {
  for (const part of parts(form)) part.remove();
  form.prepend(...shown);
}

/** An editor who is already typing the next answer is spared the request. */
export function prepare(form) {
  forget();
  if (!("after" in form.dataset) || !ticked(form)) return;
  const own = (timer = setTimeout(async () => {
    const [body, seen] = [new FormData(form), ticked(form)];
    body.set("answer", form.querySelector(".accept")?.value.replace("link", "ahead") ?? "ahead");
    const request = { method: "POST", body, headers: { "HX-Request": "true" } };
    const text = await fetch(form.action, request).then((reply) => reply.text()).catch(() => "");
    const found = new DOMParser().parseFromString(text, "text/html").querySelector("form.desk");
    if (found && own === timer) next = { form: found, seen };
  }, 50));
}

export function forget() {
  clearTimeout(timer);
  timer = next = null;
}

export function fits(form, button) {
  if (!next || !button || button.closest("dialog") || next.seen !== ticked(form)) return false;
  const answers = next.form.dataset.after?.split(" ") ?? [];
  return answers.includes(button.value) || answers.includes(button.value.replace(/:.*/, ":"));
}

export function advance(form) {
  answered = { form, parts: parts(form), address: next.form.getAttribute("action") };
  show(form, parts(next.form));
  parts(form).forEach(htmx.process);
}

export function keep() {
  const { form, address } = answered;
  for (const name of ["action", "hx-post"]) form.setAttribute(name, address);
  htmx.process(form);
  history.replaceState(history.state, "", address);
  answered = null;
}

/** Says whether there was anything to go back to. */
export function retreat() {
  const was = answered;
  if (was) show(was.form, was.parts);
  answered = null;
  return Boolean(was);
}
