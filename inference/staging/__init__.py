"""From masks to a stage: the rule, the fusion and the CNN."""
