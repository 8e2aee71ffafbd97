site_name: kbshell
site_description: A rule-based expert system shell

theme:
  name: mkdocs
  # The theme would fetch highlight.js from another host. Pygments colours the code at build time.
  highlightjs: false
  nav_style: dark
  navigation_depth: 3
extra_css:
  - site.css
hooks:
  - docs/site_hooks.py
exclude_docs: |
  site_hooks.py
  __pycache__/

markdown_extensions:
  - pymdownx.highlight:
      noclasses: true
  - pymdownx.superfences

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Course:
      - A short course: tutorial/index.md
      - tutorial/first-base.md
      - tutorial/uncertainty.md
      - tutorial/excel.md
      - tutorial/trees.md
      - tutorial/ila.md
      - tutorial/version-spaces.md
      - tutorial/classifier-systems.md
      - tutorial/relations.md
  - Writing:
      - language.md
      - decision-tables.md
      - relations.md
      - checking.md
      - editors.md
  - Using:
      - commands.md
      - consulting.md
      - explanations.md
      - web.md
      - python.md
  - Data:
      - tables.md
      - spreadsheets.md
      - dmn.md
      - learning.md
      - classifier-system.md
  - Inside:
      - performance.md
      - architecture.md
