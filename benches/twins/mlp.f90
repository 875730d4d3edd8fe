! mlp with assumed-shape arrays, allocatable results and array intrinsics.
module mlp_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: mlp

contains

  pure function dense(w, b, input) result(output)
    real(dp), intent(in) :: w(:, :), b(:), input(:, :)
    real(dp), allocatable :: output(:, :)
    integer :: s

    output = matmul(transpose(w), input)
    do s = 1, size(output, 2)
      output(:, s) = tanh(output(:, s) + b)
    end do
  end function dense

  subroutine mlp(nin, nh, nout, batch, w1, b1, w2, b2, w3, b3, inputs, wanted, loss)
    integer, intent(in) :: nin, nh, nout, batch
    real(dp), intent(in) :: w1(nin, nh), b1(nh), w2(nh, nh), b2(nh), w3(nh, nout), b3(nout)
    real(dp), intent(in) :: inputs(nin, batch), wanted(nout, batch)
    real(dp), intent(out) :: loss
    real(dp), allocatable :: h1(:, :), h2(:, :)

    h1 = dense(w1, b1, inputs)
    h2 = dense(w2, b2, h1)
    loss = sum((dense(w3, b3, h2) - wanted)**2)/batch
  end subroutine mlp

end module mlp_model

include '../harness.f90'
include '../problems/mlp.f90'
