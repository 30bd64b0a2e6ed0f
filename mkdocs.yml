site_name: Tiltyard
site_description: Fast reinforcement-learning environments, and a judge whose scores anyone can replay.
strict: true
exclude_docs: "*.py"
hooks: [tools/api_reference.py, tools/command_reference.py]
watch: [src]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # The site then loads nothing from other hosts.
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, search.highlight]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: blue grey
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - tables
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
            group_by_category: false
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_if_no_docstring: true
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            show_symbol_type_heading: true

nav:
  - Start:
      - index.md
      - install.md
      - Tutorials:
          - tutorials/train.md
          - tutorials/submit.md
          - tutorials/contest.md
      - Moving from another system:
          - guides/from-iglu.md
          - guides/from-pettingzoo.md
          - guides/from-ecole.md
          - guides/from-robot-challenge.md
  - Worlds:
      - Builder:
          - builder.md
          - builder-tasks.md
          - builder-language.md
          - builder-clarify.md
      - Atari:
          - atari.md
      - TriFinger:
          - trifinger.md
          - trifinger-learning.md
      - Solver:
          - milp.md
          - milp-decisions.md
      - Your own:
          - guides/add-a-world.md
  - Training:
      - training.md
      - rewards.md
      - baselines.md
  - Judging:
      - judging.md
      - tracks.md
      - results.md
      - viewer.md
      - sandbox.md
      - cluster.md
  - Contests:
      - guides/contest.md
      - server.md
      - ladders.md
      - archives.md
      - guides/course.md
      - guides/judge-a-class.md
  - Reference:
      - reference/commands.md
      - Python API:
          - reference/tiltyard.md
          - reference/results.md
          - reference/training.md
          - reference/builder.md
          - reference/atari.md
          - reference/trifinger.md
          - reference/milp.md
          - reference/core.md
      - The project:
          - formats.md
          - compatibility.md
          - benchmarks.md
          - architecture.md
