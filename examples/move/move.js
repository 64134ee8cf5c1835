// Moves 150 issues into Gitea, with their labels and comments. README.md has the commands.

const where = { owner: "owner", repo: "app" };

// An export from the old tracker would stand here.
const labels = { bug: "#d73a4a", docs: "#0075ca", idea: "#a2eeef" };
const issues = Array.from({ length: 150 }, (_, i) => ({
  key: `OLD-${i + 1}`,
  title: `Imported issue ${i + 1}`,
  label: Object.keys(labels)[i % 3],
}));

await gitea.createCurrentUserRepo({ body: { name: where.repo } });

const labelIds = new Map();
for (const [name, color] of Object.entries(labels)) {
  const label = await gitea.issueCreateLabel({ ...where, body: { name, color } });
  labelIds.set(name, label.id);
}

for (const { key, title, label } of issues) {
  const issue = await gitea.issueCreateIssue({ ...where, body: { title, labels: [labelIds.get(label)] } });
  await gitea.issueCreateComment({ ...where, index: issue.number, body: { body: `Moved from ${key}` } });
}

export default `moved ${issues.length} issues`;
