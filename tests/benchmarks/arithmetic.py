"""How much of one core's arithmetic the lesion network keeps busy."""

import timeit

import numpy as np
import onnx
import torch
from torch.utils.flop_counter import FlopCounterMode

from export_models.segmentation.network import LesionNet
from inference.bundles.models import load_models, open_session

SLICE = (1, 3, 224, 288)  # A usual chest
SIDE = 1024
PRODUCT = f"""<ir_version: 9, opset_import: ["" : 18]>
product (uint8[{SIDE},{SIDE}] a) => (int32[{SIDE},{SIDE}] c) {{ c = MatMulInteger(a, b) }}"""


def best_seconds(run):
    return min(timeit.repeat(run, number=1, repeat=30))


def main():
    with FlopCounterMode(display=False) as counter:
        LesionNet()(torch.zeros(SLICE))
    hu, network = np.zeros(SLICE, np.float32), load_models().lesions
    operations = counter.get_total_flops()
    ours = operations / best_seconds(lambda: network.run(hu=hu))

    product = onnx.parser.parse_model(PRODUCT)
    product.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((SIDE, SIDE), "i1"), "b"))
    session, a = open_session(product.SerializeToString()), np.ones((SIDE, SIDE), "u1")
    peak = 2 * SIDE**3 / best_seconds(lambda: session.run(None, {"a": a}))
    print(f"The network: {operations / 1e9:.1f} G operations a slice, {ours / 1e9:.0f} G a second")
    print(f"  {ours / peak:.0%} of the {peak / 1e9:.0f} G that a large int8 matrix product reaches")


if __name__ == "__main__":
    main()
