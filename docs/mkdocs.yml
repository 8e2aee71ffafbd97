# The settings of Zensical. They stand among the pages so that they ship with them, for `kbshell course`.
site_name: kbshell
site_description: A rule-based expert system shell
docs_dir: .

theme:
  # The theme's own would be fetched from another host.
  font: false
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
extra_css:
  - site.css
exclude_docs: |
  __*

markdown_extensions:
  - md_in_html
  - kbshell.ui.course.table_bars:TableBars
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences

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
      - tutorial/networks.md
      - tutorial/relations.md
  - Writing:
      - language.md
      - decision-tables.md
      - lists.md
      - relations.md
      - checking.md
      - editors.md
  - Using:
      - commands.md
      - consulting.md
      - explanations.md
      - documents.md
      - words.md
      - web.md
      - python.md
  - Data:
      - tables.md
      - spreadsheets.md
      - dmn.md
      - learning.md
      - classifier-system.md
      - lab.md
  - Inside:
      - performance.md
      - architecture.md
