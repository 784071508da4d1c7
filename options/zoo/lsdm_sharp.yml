# dl2g-small, run 7: LSDM goes on with whole bands and a critic, which sharpens what it has to guess.
_base_: lsdm.yml
name: zoo_lsdm_sharp
manual_seed: 4

datasets:
  train:
    tight: false
    batch_size_per_gpu: 10
    seed: 34

path:
  pretrain_network_g: experiments/zoo_lsdm/models/net_g_latest.pth
  strict_load_g: true
  pretrain_network_dem: experiments/zoo_dem_whole

diffusion:
  patch_size: 64
  patch_stride: 48

train:
  total_iter: 1000
  warmup_iter: 20
  optim_g: {lr: 4e-4}
  scheduler: {hold: 0.3}
  gan_opt: {type: CriticLoss, loss_weight: 2.5, width: 24}
  patches: {per_image: 1}
