const issues = await gitea.issueListIssues({ owner: "o", repo: "r", state: "open" });
export const titles: (string | undefined)[] = issues.map((issue) => issue.title);
await gitea.issueCreateIssueAttachment({ owner: "o", repo: "r", index: 1, attachment: new Uint8Array(1) });
await gitea.issueCreateIssueAttachment({ owner: "o", repo: "r", index: 1, body: { attachment: "text" } });

// @ts-expect-error the file is required
await gitea.issueCreateIssueAttachment({ owner: "o", repo: "r", index: 1 });
