"""Running a small ONNX network on one core."""

import os

import cv2
import numpy as np
import onnxruntime

from earlab.core.arrays import Array, Image
from earlab.core.errors import EarLabError

onnxruntime.disable_telemetry_events()  # On Windows, it would trace events to the system.


class Network:
    """A network with one input and one output. Threads may call it at the same time."""

    def __init__(self, onnx: bytes) -> None:
        self.onnx = onnx
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # Callers run one image a core instead.
        options.log_severity_level = 4
        # These keep a buffer for every input size seen, so memory would grow from photo to photo.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        # A graph may name files that hold its weights. No file can lie under this "folder".
        options.add_session_config_entry(
            "session.model_external_initializers_file_folder_path", os.devnull
        )
        try:
            self._session = onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower class.
            raise EarLabError(
                f"its network is damaged, or keeps its weights in other files ({error})"
            ) from error
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            raise EarLabError(f"its network has {len(inputs)} inputs, not one")
        self._input = inputs[0].name

    @property
    def input_shape(self) -> list[int | None]:
        """The size of each axis of the input, or None where any size will do."""
        shape = self._session.get_inputs()[0].shape
        return [size if isinstance(size, int) else None for size in shape]

    @property
    def metadata(self) -> dict[str, str]:
        """The notes that the graph's maker stored in it."""
        return dict(self._session.get_modelmeta().custom_metadata_map)

    def __call__(self, pixels: Array) -> Array:
        """Return the network's first output."""
        try:
            output: Array = self._session.run(None, {self._input: pixels})[0]
        except Exception as error:  # As above.
            raise EarLabError(f"the model's network failed on its input ({error})") from error
        return output


def standardise(image: Image) -> Array:
    """Return a grey or RGB crop as float32 ``[channel, row, col]`` of mean 0 and spread 1."""
    mean, spread = cv2.meanStdDev(image.reshape(len(image), -1))
    planes = np.atleast_3d(image).transpose(2, 0, 1).astype(np.float32, order="C")
    planes -= mean.item()
    planes /= spread.item() + 2
    return planes
