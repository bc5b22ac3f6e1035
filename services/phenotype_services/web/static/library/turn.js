// The last step of a draft's review, in words.

const DEEDS = {
  submitted: "asked for a review",
  sent_back: "sent it back",
  voided: "changed it while it was in review, which ended that review",
};

export function turnText({ what, user, text }) {
  return `${user} ${DEEDS[what]}${text ? `: ${text}` : "."}`;
}
