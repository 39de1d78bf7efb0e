// Keyword search: BM25 over stemmed English words, and single Chinese characters and pairs.
import * as en from "./en.js";
import * as zh from "./zh.js";

const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Hangul}\\p{sc=Thai}";
const TOKEN = new RegExp(`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\\p{L}\\p{M}])+|\\p{N}+`, "gu");
const STOP = new Set(en.stop);
const CHINESE_STOP = new RegExp([...zh.stop].sort((a, b) => b.length - a.length).join("|"), "g");
const BASE_FORMS = new Map(en.irregular.flatMap((line) => line.split(" ").map((form, _, all) => [form, all[0]])));
const K1 = 1.2;
const B = 0.6;
const FACT_BOOST = 1.2;

const indexed = new WeakMap();

/** The memories that share a term with the query, best first. */
export function rank(memories, query) {
  const wanted = queryTerms(query);
  const documents = memories.map(documentOf);
  const usual = documents.reduce((sum, { length }) => sum + length, 0) / documents.length;
  const scores = new Float64Array(memories.length);
  for (const term of wanted) {
    const counts = documents.map(({ counts }) => counts.get(term) ?? 0);
    const holders = counts.filter(Boolean).length;
    const rarity = Math.log(1 + (documents.length - holders + 0.5) / (holders + 0.5));
    counts.forEach((count, at) => {
      if (count) scores[at] += (rarity * count) / (count + K1 * (1 - B + (B * documents[at].length) / usual));
    });
  }
  const score = (at) => scores[at] * (memories[at].kind === "fact" ? FACT_BOOST : 1);
  const matching = [...scores.keys()].filter((at) => scores[at]);
  return matching.sort((a, b) => score(b) - score(a)).map((at) => memories[at]);
}

function documentOf(memory) {
  if (!indexed.has(memory)) {
    const words = terms([memory.text, memory.key, memory.name].filter(Boolean).join("\n"));
    const counts = new Map();
    for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
    indexed.set(memory, { counts, length: words.length });
  }
  return indexed.get(memory);
}

function queryTerms(query) {
  const telling = terms(query.replace(CHINESE_STOP, " "), STOP);
  return new Set(telling.length ? telling : terms(query));
}

function terms(text, stop = new Set()) {
  const found = [];
  for (const [word, run] of fold(text).matchAll(TOKEN)) {
    if (run) [...run].forEach((one, at, all) => found.push(one, ...(at ? [all[at - 1] + one] : [])));
    else if (!stop.has(word)) found.push(stem(word));
  }
  return found;
}

/** Without differences of width, case or Latin accents, and without "'s" and its like. */
function fold(text) {
  const bare = text.normalize("NFKD").replace(/(?<=[a-z])\p{Mn}+/giu, "");
  return bare
    .normalize("NFC")
    .toLowerCase()
    .replace(/['’](?:s|m|d|ll|re|ve)\b/g, "");
}

function stem(word) {
  if (word.length > 64) return word;
  return en.endings.reduce((rest, [ending, kept]) => rest.replace(ending, kept), BASE_FORMS.get(word) ?? word);
}
