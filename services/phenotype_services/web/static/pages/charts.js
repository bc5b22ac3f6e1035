// Chart review: one patient's record at a time, and one key for each verdict.

import { measures } from "../charts/results.js";
import { timelineCards } from "../charts/timeline.js";
import { get, may, path, post } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { count, counted } from "../parts/format.js";
import { dialog } from "../parts/forms.js";
import { keyed } from "../parts/keys.js";
import { card, empty, figures, heading } from "../parts/widgets.js";

const VERDICTS = [
  ["Y", "Yes", "yes"],
  ["N", "No", "no"],
  ["S", "Unsure", "unsure"],
];
const SETTLE_MS = 300; // so that a key struck twice does not judge a chart that nobody has read

export default async function show(main, review) {
  const address = path`chart-reviews/${review}`;
  const status = h("p.muted.small", { role: "status" });
  const trouble = h("p.notice.bad", { role: "alert" });
  let busy = false;

  function setBusy(value) {
    busy = value;
    for (const button of main.querySelectorAll("[aria-keyshortcuts]"))
      button.setAttribute("aria-disabled", value);
  }

  async function send(route, body, done) {
    if (busy) return;
    setBusy(true);
    fill(trouble);
    try {
      draw(await post(`${address}/${route}`, body));
      fill(status, done);
      scrollTo(0, 0);
    } catch (error) {
      if (error.status === undefined) throw error;
      const lost = error.status === 0 || error.status >= 500;
      fill(trouble, lost && "That may not be saved. Give the same answer again. ", error.message);
      if ([404, 409].includes(error.status)) draw(await get(address));
    } finally {
      setBusy(true);
      setTimeout(() => setBusy(false), SETTLE_MS);
    }
  }

  function backButton({ last_chart: chart }) {
    const back = () => send("take-back", { chart }, `Chart ${chart} has no verdict of yours now.`);
    return chart && keyed("button.quiet", "U", "Undo the last", back);
  }

  function question(reading) {
    const { chart, first_day, last_day } = reading.chart;
    const answer = ([key, label, verdict]) =>
      keyed("button", key, label, () =>
        send("verdicts", { chart, verdict }, `Saved: ${verdict} for chart ${chart}.`),
      );
    const period = [first_day && ` from ${first_day}`, last_day && ` up to ${last_day}`];
    return h(
      "section.card.verdict",
      h("h2", `Chart ${chart}: does this patient have ${reading.name}`, period, "?"),
      h("p.muted", patient(reading.chart)),
      h(".row.answers", VERDICTS.map(answer), backButton(reading)),
    );
  }

  function finishButton({ charts, judged_charts }) {
    const submit = async () => draw(await post(`${address}/finish`));
    const onclick = () =>
      dialog(
        { title: "Finish this review?", confirm: "Finish", submit },
        h("p", `${count(judged_charts)} of ${counted(charts, "chart")} are judged.`),
        h("p", "The result is attached to the definition, and no verdict can be added or changed."),
      );
    return may("curator") && judged_charts > 0 && h("button", { onclick }, "Finish the review");
  }

  function content(reading) {
    if (reading.result) return resultCard(reading);
    if (reading.chart) return [question(reading), timelineCards(reading.chart, reading.name)];
    const text = "The result is shown once a curator finishes the review.";
    return empty("No chart is left for you", text, backButton(reading));
  }

  function draw(reading) {
    const title = `Chart review of ${reading.name}`;
    const finish = !reading.result && finishButton(reading);
    fill(main, heading(title, progress(reading), status, finish), trouble, content(reading));
  }

  draw(await get(address));
}

function progress({ charts, judged_charts, charts_to_repeat, repeated_charts }) {
  const repeats = `, and ${count(repeated_charts)} of ${count(charts_to_repeat)} repeated`;
  const judged = `${count(judged_charts)} of ${counted(charts, "chart")} judged`;
  return charts_to_repeat ? `${judged}${repeats} by a second reviewer` : judged;
}

function patient({ patient_id, sex, birth_date, death_date, index_date }) {
  const parts = [
    `Patient ${patient_id}`,
    { F: "female", M: "male" }[sex],
    birth_date && `born ${birth_date}`,
    death_date && `died ${death_date}`,
    index_date && `index date ${index_date}`,
  ];
  return parts.filter(Boolean).join(", ");
}

function resultCard({ result, name }) {
  return card(
    "Result, with 95% intervals",
    figures(...measures(result)),
    h("p", h("a", { href: path`/library/${name}` }, `Go to ${name}`)),
  );
}
