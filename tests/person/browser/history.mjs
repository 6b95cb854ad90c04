// Builds the events of a conversation for `importTraces`.

export const asked = (user_prompt) => ({ event_type: "user_prompt", user_prompt });
export const ran = (command, exit_code = 0, tool_output = "ok") => ({
  event_type: "tool_use",
  tool_name: "Bash",
  tool_input: { command },
  exit_code,
  tool_output,
});
export const edited = (file_path) => ({
  event_type: "tool_use",
  tool_name: "Edit",
  tool_input: { file_path },
  files_modified: [file_path],
});
export const times = (length, make) => Array.from({ length }, (_, index) => make(index));

/** Dates the events one second apart, from `start` on. */
export const conversation = (session_id, agent, start, events) =>
  events.map((event, index) => ({ session_id, agent, timestamp: start + index * 1000, ...event }));
