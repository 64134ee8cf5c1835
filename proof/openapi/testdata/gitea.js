const { login: owner } = await gitea.userGetCurrent();
const { name: repo } = await gitea.createCurrentUserRepo({ body: { name: `r-${crypto.randomUUID()}`, auto_init: true } });

const filepath = "docs/read me.md";
const content = Buffer.from("# Héllo\n").toString("base64");
await gitea.repoCreateFile({ owner, repo, filepath, body: { content, message: "Add a page" } });
const file = await gitea.repoGetRawFile({ owner, repo, filepath });

// Writes are made in the order written, so each issue's number is its title.
const titles = ["1", "2", "3", "4", "5", "6", "7"];
await Promise.all(titles.map((title) => gitea.issueCreateIssue({ owner, repo, body: { title } })));
const label = await gitea.issueCreateLabel({ owner, repo, body: { name: "to do & more", color: "#00aabb" } });
for (const index of [2, 4]) await gitea.issueAddLabel({ owner, repo, index, body: { labels: [label.id] } });
const labelled = await gitea.issueListIssues({ owner, repo, labels: label.name });

const pages = [];
let response;
do {
  response = await codemode.raw("gitea.issueListIssues", { owner, repo, limit: 3, page: pages.length + 1 });
  pages.push(response.body);
} while (response.headers.link.includes('rel="next"'));

const bytes = Uint8Array.from({ length: 256 }, (_, i) => i);
await gitea.issueCreateIssueAttachment({ owner, repo, index: 1, name: "a b.png", attachment: bytes });
await gitea.issueCreateIssueAttachment({ owner, repo, index: 1, body: { attachment: { data: "notes", filename: "notes.txt" } } });
const attachments = await gitea.issueListIssueAttachments({ owner, repo, index: 1 });
const archive = await gitea.repoGetArchive({ owner, repo, archive: "main.zip" });

return {
  file,
  pages: pages.map((page) => page.length),
  total: response.headers["x-total-count"],
  titles: pages.flat().sort((a, b) => a.number - b.number).map((issue) => issue.title),
  labelled: labelled.map((issue) => issue.number).sort(),
  attachments: attachments.map(({ name, size }) => [name, size]),
  archive: [...archive.subarray(0, 2)],
  missing: await gitea.issueGetIssue({ owner, repo, index: 99 }).catch((error) => error.data.status),
  deleted: await gitea.repoDelete({ owner, repo }),
};
