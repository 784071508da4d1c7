# The GhostNet of fgrnet-small goes on, with a loss on fine detail, which is where a ghost's outline is.
_base_: ghosts.yml
name: zoo_ghosts_fine
manual_seed: 5

datasets:
  train:
    batch_size_per_gpu: 24
    seed: 5
  val:
    num_samples: 256

path:
  pretrain_network_g: experiments/zoo_ghosts

train:
  total_iter: 7000
  optim_g: {lr: 2e-3, weight_decay: 0.03}
  scheduler: {type: LinearDecayLR, hold: 0.3}
  loss_weights: {rms: 1.0, l1: 0.5, detail: 1.5, colour: 1.0, mask: 0.06}

val:
  val_freq: 1000
