_base_: [../lsdm.yml, common.yml]
name: pairs_lsdm

path:
  pretrain_network_g: dl2g-small  # Fine-tunes the bundled model; null starts afresh.
  pretrain_network_dem: experiments/pairs_dem

train:
  optim_g: {lr: 3e-4}
