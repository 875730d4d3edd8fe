! Imaging: total-variation deblurring by unrolled descent, differentiated in the weight of the prior at each pixel.
module image_operators
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none

  type :: slopes
    real(dp), allocatable :: across(:, :), down(:, :)
  end type slopes

contains

  ! A symmetric filter along each axis in turn, with darkness outside the frame.
  pure function blurred(image, taps) result(smooth)
    real(dp), intent(in) :: image(:, :), taps(0:)
    real(dp) :: smooth(size(image, 1), size(image, 2)), rows(size(image, 1), size(image, 2))
    integer :: k, m, n

    m = size(image, 1)
    n = size(image, 2)
    rows = taps(0)*image
    do k = 1, ubound(taps, 1)
      rows(k + 1:, :) = rows(k + 1:, :) + taps(k)*image(:m - k, :)
      rows(:m - k, :) = rows(:m - k, :) + taps(k)*image(k + 1:, :)
    end do
    smooth = taps(0)*rows
    do k = 1, ubound(taps, 1)
      smooth(:, k + 1:) = smooth(:, k + 1:) + taps(k)*rows(:, :n - k)
      smooth(:, :n - k) = smooth(:, :n - k) + taps(k)*rows(:, k + 1:)
    end do
  end function blurred

  pure type(slopes) function gradient(image)
    real(dp), intent(in) :: image(:, :)

    gradient = slopes(cshift(image, 1, dim=2) - image, cshift(image, 1, dim=1) - image)
  end function gradient

  pure function divergence(field)
    type(slopes), intent(in) :: field
    real(dp), allocatable :: divergence(:, :)

    divergence = field%across - cshift(field%across, -1, dim=2) + field%down - cshift(field%down, -1, dim=1)
  end function divergence

end module image_operators

module deblurring_model
  use image_operators
  implicit none
  private
  public :: restoration_error
  real(dp), parameter :: taps(0:2) = [0.375_dp, 0.25_dp, 0.0625_dp], smoothing = 0.01_dp, rate = 0.5_dp

contains

  subroutine restoration_error(m, n, iterations, weight, observed, truth, loss)
    integer, intent(in) :: m, n, iterations
    real(dp), intent(in) :: weight(m, n), observed(m, n), truth(m, n)
    real(dp), intent(out) :: loss
    real(dp), allocatable :: image(:, :), diffusivity(:, :)
    type(slopes) :: flux
    integer :: iteration

    image = observed
    do iteration = 1, iterations
      flux = gradient(image)
      diffusivity = weight/sqrt(flux%across**2 + flux%down**2 + smoothing)
      flux%across = diffusivity*flux%across
      flux%down = diffusivity*flux%down
      image = image - rate*(blurred(blurred(image, taps) - observed, taps) - divergence(flux))
    end do
    loss = sum((image - truth)**2)
  end subroutine restoration_error

end module deblurring_model

include '../harness.f90'

module deblurring_problem
  use, intrinsic :: iso_fortran_env, only: dp => real64
  use enzyme, only: enzyme_autodiff, enzyme_fwddiff, enzyme_const, enzyme_dup
  use deblurring_model, only: restoration_error
  use harness, only: x, dx, x0, dir, loss, dloss, uniform
  implicit none
  integer :: m, n, iterations
  real(dp), allocatable :: observed(:), truth(:)

contains

  subroutine setup(large)
    logical, intent(in) :: large
    character(len=40) :: sizes
    integer :: i, j

    sizes = '24 20 8'
    if (large) sizes = '128 120 30'
    read (sizes, *) m, n, iterations
    truth = [((merge(0.8_dp, 0.2_dp, mod(i/8 + j/8, 2) == 0), i=1, m), j=1, n)]
    observed = truth + uniform(m*n, -0.1_dp, 0.1_dp)
    x0 = uniform(m*n, 0.01_dp, 0.02_dp)
    dir = uniform(size(x0), -1.0_dp, 1.0_dp)
  end subroutine setup

  subroutine run_primal()
    call restoration_error(m, n, iterations, x, observed, truth, loss)
  end subroutine run_primal

  subroutine run_reverse()
    call enzyme_autodiff(restoration_error, enzyme_const, m, enzyme_const, n, &
      enzyme_const, iterations, enzyme_dup, x, dx, enzyme_const, observed, enzyme_const, truth, &
      enzyme_dup, loss, dloss)
  end subroutine run_reverse

  subroutine run_forward()
    call enzyme_fwddiff(restoration_error, enzyme_const, m, enzyme_const, n, &
      enzyme_const, iterations, enzyme_dup, x, dx, enzyme_const, observed, enzyme_const, truth, &
      enzyme_dup, loss, dloss)
  end subroutine run_forward

end module deblurring_problem

program main
  use harness, only: benchmark
  use deblurring_problem
  implicit none

  call benchmark(setup, run_primal, run_reverse, run_forward, difference_step=1.0e-6_dp)
end program main
