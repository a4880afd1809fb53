import { defineWords } from "../i18n";

export const useWords = defineWords(
  {
    columns: {
      waiting: ["Needs you", "Nothing waits for you."],
      working: ["Working", "No run is under way."],
      ready: ["Ready to ship", "Finished code waits here until it is committed."],
      done: ["Done", "No run has ended yet."],
    },
    kinds: {
      review: "Review",
      question: "Question",
      confirmation: "Confirmation",
      decision: "Decision",
      parked: "An agent could not start",
    },
    failedRun: "The run has failed",
    progress: (done: number, all: number) => `${done} of ${all} tasks`,
    files: (count: number) => (count === 1 ? "1 file" : `${count} files`),
    ship: "See and ship",
    firstRun: (project: string) => `Start a run in ${project}`,
    notify: "Notify me",
    notifyHint: "A notification from this browser when you are needed, and when a run ends",
    denied: "The browser refuses notifications from this page. Allow them in its site settings, then try again.",
    needsYou: (run: string) => `${run} needs you`,
    ended: (run: string, status: string) =>
      `${run} ${{ completed: "has completed", failed: "has failed" }[status] ?? "was aborted"}`,
  },
  {
    columns: {
      waiting: ["需要你", "没有等待你的事项。"],
      working: ["进行中", "没有正在进行的运行。"],
      ready: ["待交付", "完成的代码在提交前会留在这里。"],
      done: ["已结束", "还没有结束的运行。"],
    },
    kinds: { review: "评审", question: "提问", confirmation: "确认", decision: "决定", parked: "智能体无法启动" },
    failedRun: "运行已失败",
    progress: (done, all) => `${done} / ${all} 个任务`,
    files: (count) => `${count} 个文件`,
    ship: "查看并交付",
    firstRun: (project) => `在 ${project} 中开始运行`,
    notify: "通知我",
    notifyHint: "需要你处理或运行结束时，由此浏览器发出通知",
    denied: "浏览器拒绝了此页面的通知。请在网站设置中允许后重试。",
    needsYou: (run) => `${run} 需要你处理`,
    ended: (run, status) => `${run} ${{ completed: "已完成", failed: "已失败" }[status] ?? "已中止"}`,
  },
);
