export const stop = `a about also am an and any are as at be been but by can could did do does for from had has have he
her him his how i if in into is it its just me my of on or our she should so some than that the their them then there
these they this those to up us very was we were what when where which who whom why will with would you your`.split(
  /\s+/,
);

// Forms that no ending explains: the base form first.
export const irregular = `begin began begun, bring brought, build built, buy bought, child children kid kids,
choose chose chosen, come came, drink drank drunk, drive drove driven, eat ate eaten, feel felt, find found,
fly flew flown, get got gotten, give gave given, go went gone goes going, grow grew grown, keep kept, know knew known,
learn learnt, leave left, lose lost, make made, man men, meet met, pay paid, run ran, say said, see saw seen, sell sold,
send sent, sleep slept, speak spoke spoken, spend spent, take took taken, teach taught, tell told, think thought,
win won, woman women, write wrote written, mother mom mum, father dad, favorite favourite, color colour`.split(/,\s+/);

// Applied in order, each at most once.
/** @type {[RegExp, string][]} */
export const endings = [
  [/(..)ie[sd]$/, "$1y"],
  [/(..[^su])s$/, "$1"],
  [/([aeiouy].*?)(?:ing|(?<!e)ed)$/, "$1"],
  [/(.{4})(?:ly|ment)$/, "$1"],
  [/([bdgmnprt])\1$/, "$1"],
  [/(...)e$/, "$1"],
];
