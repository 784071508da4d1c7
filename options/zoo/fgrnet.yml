# fgrnet-small. model_zoo.md says what the folders under ./datasets held.
_base_: ../fgrnet.yml
name: zoo_fgrnet

datasets:
  train:
    dataroot_gt: datasets/backgrounds
    dataroot_panoramas: datasets/environments
    holdout: 0.05
    batch_size_per_gpu: 12
  val:
    type: PairedFlareDataset
    dataroot: datasets/flare7k-dev

train:
  total_iter: 10300
  ema_decay: 0.997
  scheduler: {type: LinearDecayLR, hold: 0.6}

val:
  val_freq: 1000
  metrics:
    psnr: {type: calculate_psnr}
    g_psnr: {type: calculate_g_psnr}
    s_psnr: {type: calculate_s_psnr}

logger:
  print_freq: 100
  save_checkpoint_freq: 500
