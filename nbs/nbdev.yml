project:
  output-dir: _docs

website:
  title: "mlkit"
  site-url: "/"
  description: "From a raw table to a model that its owner can defend"
  repo-branch: main
  repo-url: ""

format-links:
  - html
  - format: commonmark
    text: Markdown
