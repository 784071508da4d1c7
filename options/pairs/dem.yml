_base_: [../dem.yml, common.yml]
name: pairs_dem

path:
  pretrain_network_g: dl2g-small  # Fine-tunes the bundled model; null starts afresh.

train:
  optim_g: {lr: 3e-4}
