const report = JSON.parse(document.getElementById("report").textContent);
document.querySelector("h1").textContent = report.outcome.headline;
for (const result of report.results.filter((result) => result.verdict !== "pass")) {
  const row = document.querySelector("table").insertRow();
  for (const key of ["verdict", "case", "backend", "variant", "message"]) row.insertCell().textContent = result[key];
}
