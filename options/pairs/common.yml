# The small configuration on your own pairs of portraits, in specular/ and gt/. It trains on their eye bands.
datasets:
  train:
    _delete_: true
    type: PairedGlareDataset
    dataroot: datasets/pairs/train
    batch_size_per_gpu: 8
  val:
    dataroot: datasets/pairs/val
