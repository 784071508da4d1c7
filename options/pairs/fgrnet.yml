# Fine-tunes fgrnet-small on your own pairs: input/ and gt/, in folders for training and for validation.
# Reduce the pictures to about 256 px on the short side, which is what the network sees of a photo.
_base_: ../fgrnet.yml
name: pairs_fgrnet

datasets:
  train:
    _delete_: true
    type: PairedFlareDataset
    dataroot: datasets/flare-pairs/train
    gt_size: 256
  val:
    dataroot: datasets/flare-pairs/val

path:
  pretrain_network_g: fgrnet-small  # null starts afresh.

train:
  optim_g: {lr: 3e-4}
