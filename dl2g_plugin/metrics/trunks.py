"""ImageNet networks for perceptual scores and losses. If their weights cannot be had, that is an error."""

from huggingface_hub import hf_hub_download
from safetensors import safe_open
from torch import Tensor
from torchvision.models import AlexNet_Weights, VGG19_Weights

from dl2g_plugin.errors import naming_download

VGG16 = {"repo_id": "timm/vgg16.tv_in1k", "revision": "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"}
_TORCHVISION = {"alexnet": AlexNet_Weights.IMAGENET1K_V1, "vgg19": VGG19_Weights.IMAGENET1K_V1}


def feature_weights(name: str) -> dict[str, Tensor]:
    """The state of torchvision's `features` for `alexnet` or `vgg19`, from torchvision, or `vgg16`, from the Hub."""
    if name == "vgg16":
        with naming_download(f"VGG-16 ({VGG16['repo_id']})"):
            path = hf_hub_download(VGG16["repo_id"], "model.safetensors", revision=VGG16["revision"])
        with safe_open(path, "pt") as stored:
            state = {key: stored.get_tensor(key) for key in stored.keys() if key.startswith("features.")}  # noqa: SIM118
    else:
        with naming_download(f"torchvision's {name} (VGG-16 comes from the Hugging Face Hub instead)"):
            # As torchvision itself loads them: from 2.16, torch refuses old-format files under `weights_only`.
            state = dict(_TORCHVISION[name].get_state_dict(check_hash=True))
    return {key.removeprefix("features."): value for key, value in state.items() if key.startswith("features.")}
