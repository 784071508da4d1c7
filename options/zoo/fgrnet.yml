# fgrnet-small. model_zoo.md says what the folders under ./datasets held.
_base_: ../fgrnet.yml
name: zoo_fgrnet

datasets:
  train:
    dataroot_gt: datasets/backgrounds
    dataroot_panoramas: datasets/environments
    holdout: 0.05
  val:
    type: PairedFlareDataset
    dataroot: datasets/flare7k-dev

val:
  val_freq: 500
  metrics:
    psnr: {type: calculate_psnr}
    g_psnr: {type: calculate_g_psnr}
    s_psnr: {type: calculate_s_psnr}

logger:
  print_freq: 100
  save_checkpoint_freq: 500
