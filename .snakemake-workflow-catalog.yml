usage:
  mandatory-flags:
    desc: >-
      The rules call the Python package of this repository. Install it beside Snakemake, with the
      extra `workflow` and at the tag that you deploy. docs/studies.md has the steps.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
