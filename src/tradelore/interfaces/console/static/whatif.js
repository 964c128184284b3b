// Sends a file as soon as it is chosen or dropped, and goes to its report.
{
  const input = document.getElementById("file");
  const zone = document.getElementById("drop");
  const status = document.getElementById("upload");

  const say = (words, isFailure = false) => {
    [status.textContent, status.hidden, input.disabled] = [words, false, !isFailure];
    status.classList.toggle("bad", isFailure);
    if (isFailure) input.value = "";
  };

  const send = (files) => {
    if (input.disabled || !files.length) return;
    const [file, limit] = [files[0], input.dataset.megabytes];
    if (files.length > 1) return say("Drop one file at a time. The command tradelore whatif takes several.", true);
    if (file.size > limit * 2 ** 20) return say(`${file.name} is over ${limit} MB. Run tradelore whatif on it instead.`, true);
    const request = new XMLHttpRequest();
    request.open("POST", `/console/whatif/upload?${new URLSearchParams({ name: file.name })}`);
    request.setRequestHeader("Content-Type", "application/octet-stream");
    request.setRequestHeader("X-CSRF-Token", document.body.dataset.csrf);
    request.responseType = "json";
    request.upload.onprogress = ({ loaded, total }) => total && say(`Sending ${file.name}: ${Math.floor((100 * loaded) / total)}%`);
    request.onloadend = () => {
      if (request.status === 201) return location.assign(request.response.location);
      say(request.response?.error?.message ?? "The file did not reach the server. Reload the page, and try again.", true);
    };
    say(`Sending ${file.name}`);
    request.send(file);
  };

  input.addEventListener("change", () => send(input.files));
  // Anywhere on the page, or a near miss would have the browser open the file instead.
  for (const name of ["dragover", "dragleave", "drop"]) {
    document.addEventListener(name, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      zone.classList.toggle("over", name === "dragover");
      if (name === "drop") send(event.dataTransfer.files);
    });
  }
  addEventListener("pageshow", () => ([status.hidden, input.disabled, input.value] = [true, false, ""]));
}
