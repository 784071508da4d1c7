# dl2g-small, run 3: LSDM goes on with a critic, which sharpens what it has to guess.
_base_: lsdm.yml
name: zoo_lsdm_sharp
manual_seed: 4

datasets:
  train:
    seed: 34

path:
  pretrain_network_g: experiments/zoo_lsdm/models/net_g_latest.pth
  strict_load_g: true

train:
  total_iter: 2500
  warmup_iter: 50
  ema_decay: 0.995
  optim_g: {lr: 7e-4}
  gan_opt: {type: CriticLoss, loss_weight: 2.5}
