# The committed results. No rule lists them as output, so a failed run cannot delete them.


rule update_reference:
    """Copy the results of the experiments in `reference` to results/reference/."""
    input:
        make_output_function(CONFIG["reference"]),
    log:
        "results/update_reference.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        experiments=CONFIG["reference"],
        is_update=True,
    script:
        SCRIPT_PATH.format("reference.py")


use rule update_reference as check_reference with:
    log:
        "results/check_reference.log",
    params:
        experiments=CONFIG["reference"],
        is_update=False,
