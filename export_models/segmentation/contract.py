"""What the two segmentation networks take and give. The manifest carries this to `inference`."""

PIXEL_MM = 1.25
CONTEXT_MM = 5.0  # How far the two neighbouring input slices lie below and above.
HU_RANGE = (-1024.0, 296.0)  # All that the training data holds.

# Each output is a logit. Three are conditional on the one that they refine: left given lung or
# fluid, opacity given lung, consolidation given opacity. The fast network has no fluid.
OUTPUTS = ("lung", "left", "opacity", "consolidation", "fluid")
LUNG, LEFT, OPACITY, CONSOLIDATION, FLUID = range(len(OUTPUTS))

# Chosen by cross-validation, for the lesion network. On patients that it has not seen, it finds too
# little faint opacity and a quarter too little consolidation, so these are added to its logits.
# The value for fluid makes its volume right, on average, in the training scans.
LOGIT_OFFSETS = {OPACITY: 0.5, CONSOLIDATION: 1.0, FLUID: 1.5}
LEAST_MEAN_LOGIT = 0.75  # Of a piece of opacity or fluid that is kept
