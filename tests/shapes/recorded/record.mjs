// Writes ai_sdk*.json with the real Vercel AI SDK, whose requests a scripted `fetch` answers.
//
//     npm install ai @ai-sdk/anthropic zod && node record.mjs
import { writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createAnthropic } from "@ai-sdk/anthropic";
import { generateText, stepCountIs, tool, validateUIMessages } from "ai";
import { z } from "zod";

// The tests put their own values in the place of these, as in record.py.
const [QUESTION, RESULT, ANSWER, IMAGE, SIGNATURE] = ["QUESTION", "RESULT", "ANSWER", "SU1BR0Uh", "U0lHTkVE"];

function write(name, messages) {
  const made_with = `ai ${createRequire(import.meta.url)("ai/package.json").version}`;
  writeFileSync(new URL(`${name}.json`, import.meta.url), `${JSON.stringify({ made_with, messages }, null, 1)}\n`);
}

const replies = [
  [
    { type: "thinking", thinking: "I should look it up.", signature: SIGNATURE },
    { type: "tool_use", id: "toolu_01A09q90qw90lq917835lq9", name: "orders", input: { shop: "north" } },
  ],
  [{ type: "text", text: ANSWER }],
];
async function fetch() {
  const content = replies.shift();
  const stop_reason = replies.length ? "tool_use" : "end_turn";
  const usage = { input_tokens: 1, output_tokens: 1 };
  return Response.json({ type: "message", id: "msg_1", role: "assistant", content, stop_reason, usage });
}

const question = {
  role: "user",
  content: [
    { type: "text", text: QUESTION },
    { type: "image", image: IMAGE, mediaType: "image/png" },
  ],
};
const { response } = await generateText({
  model: createAnthropic({ apiKey: "unused", fetch })("claude-sonnet-4-5"),
  messages: [question],
  tools: { orders: tool({ inputSchema: z.object({ shop: z.string() }), execute: () => ({ found: RESULT }) }) },
  stopWhen: stepCountIs(2),
});
write("ai_sdk", [question, ...response.messages]);

const photo = { type: "file", mediaType: "image/png", url: `data:image/png;base64,${IMAGE}` };
const parts = [
  { type: "step-start" },
  { type: "reasoning", text: "I should look it up.", providerMetadata: { anthropic: { signature: SIGNATURE } } },
  { type: "tool-orders", toolCallId: "toolu_01", state: "output-available", input: { shop: "north" }, output: [RESULT] },
];
const messages = [
  { id: "Zq3xW1", role: "user", parts: [{ type: "text", text: QUESTION }, photo] },
  { id: "k8PzR2", role: "assistant", parts },
  { id: "m4TnB7", role: "assistant", parts: [{ type: "text", text: ANSWER, state: "done" }] },
];
write("ai_sdk_ui", await validateUIMessages({ messages }));
