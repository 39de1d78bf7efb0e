// Words that frame a question. They are left out of a query that has anything else.
export const stop =
  "什么 怎么 怎样 哪里 哪儿 哪些 哪个 为什么 是不是 有没有 记得 告诉 一下 曾经 我们 我 你 的 了 吗 呢 吧 是".split(" ");
