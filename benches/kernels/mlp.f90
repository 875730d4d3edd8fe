! Three dense tanh layers applied to a batch, with the mean squared error differentiated in weights and biases.
module mlp_model
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  private
  public :: mlp

contains

  subroutine dense(nin, nout, batch, w, b, input, output)
    integer, intent(in) :: nin, nout, batch
    real(dp), intent(in) :: w(nin, nout), b(nout), input(nin, batch)
    real(dp), intent(out) :: output(nout, batch)
    real(dp) :: z
    integer :: i, j, s

    do s = 1, batch
      do j = 1, nout
        z = b(j)
        do i = 1, nin
          z = z + w(i, j)*input(i, s)
        end do
        output(j, s) = tanh(z)
      end do
    end do
  end subroutine dense

  subroutine mlp(nin, nh, nout, batch, w1, b1, w2, b2, w3, b3, inputs, wanted, loss)
    integer, intent(in) :: nin, nh, nout, batch
    real(dp), intent(in) :: w1(nin, nh), b1(nh), w2(nh, nh), b2(nh), w3(nh, nout), b3(nout)
    real(dp), intent(in) :: inputs(nin, batch), wanted(nout, batch)
    real(dp), intent(out) :: loss
    real(dp) :: h1(nh, batch), h2(nh, batch), y(nout, batch)
    integer :: j, s

    call dense(nin, nh, batch, w1, b1, inputs, h1)
    call dense(nh, nh, batch, w2, b2, h1, h2)
    call dense(nh, nout, batch, w3, b3, h2, y)
    loss = 0
    do s = 1, batch
      do j = 1, nout
        loss = loss + (y(j, s) - wanted(j, s))**2
      end do
    end do
    loss = loss/batch
  end subroutine mlp

end module mlp_model

include '../harness.f90'
include '../problems/mlp.f90'
