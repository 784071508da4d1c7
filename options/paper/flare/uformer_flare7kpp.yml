# The baseline of Flare7K++: two blocks in every stage, no SFEM, no SSIM loss and twice the perceptual loss.
_base_: fgrnet_flare7kpp.yml
name: paper_uformer_flare7kpp

network_g:
  depths: [2, 2, 2, 2, 2]
  sru: false
  feu: false

train:
  total_iter: 300000
  loss_weights: {ssim: 0, flare_ssim: 0}
  perceptual_opt:
    loss_weight: 1
