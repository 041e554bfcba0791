// All that a site has to write: what its Follow button does.
document.addEventListener("blogroll-follow", ({ detail: { blog, recommendation, waitUntil } }) => {
  const proof = document.querySelector("[name=proof]").value;
  const body = new URLSearchParams({ blog, recommendation, proof });
  waitUntil(fetch("/dashboard/sample/follow", { method: "POST", body }));
});
