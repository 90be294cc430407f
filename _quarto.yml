project:
  type: website

filters: [aligned.lua]

format:
  html:
    theme: [default, styles.scss]
    html-math-method: mathml
    toc: true
    grid:
      sidebar-width: 240px
      body-width: 1000px
      margin-width: 140px
      gutter-width: 1em

website:
  page-navigation: true
  navbar:
    search: true
    left:
      - text: Learn
        href: before_the_code.ipynb
      - text: Do
        href: tutorials/00_ten_minutes.ipynb
      - text: Look up
        href: reference/00_reference.ipynb
  page-footer: Every example on this site is run by the tests. Apache-2.0.
  sidebar:
    style: floating
    collapse-level: 1
    contents:
      - text: Start
        href: index.ipynb
      - before_the_code.ipynb
      - 01_data/00_simulator.ipynb
      - section: Framing
        contents: 02_framing/*.ipynb
      - section: Data
        contents:
          - auto: ["01_data/*.ipynb", "!01_data/00_simulator.ipynb"]
      - section: Features
        contents: 03_features/*.ipynb
      - section: Scoring
        contents: 04_scoring/*.ipynb
      - section: Evaluation
        contents: 05_evaluation/*.ipynb
      - section: Operations
        contents: 06_operations/*.ipynb
      - section: Core
        contents: 00_core/*.ipynb
      - section: Case studies
        contents: tutorials/*.ipynb
      - section: Reference
        contents: reference/*.ipynb

metadata-files: [nbdev.yml]
